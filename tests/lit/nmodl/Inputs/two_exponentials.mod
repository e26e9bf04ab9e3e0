NEURON {
  POINT_PROCESS Rising
  NONSPECIFIC_CURRENT i
  RANGE g, rise
}
PARAMETER { rise = 1 (ms)  fall = 5 (ms) }
ASSIGNED { v (mV)  i (nA)  g (uS)  scale }
STATE { fast (uS)  slow (uS) }
INITIAL {
  if (rise > fall/2) { rise = fall/2 }
  scale = fall/(fall - rise)
}
BREAKPOINT {
  SOLVE decay METHOD cnexp
  g = slow - fast
  i = g*v
}
DERIVATIVE decay {
  fast' = -fast/rise
  slow' = -slow/fall
}
NET_RECEIVE(weight (uS)) {
  fast = fast + weight*scale
  state_discontinuity(slow, slow + weight*scale)
}
