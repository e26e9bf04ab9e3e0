: Each event opens a share of the channels that are still shut.
NEURON {
  POINT_PROCESS Saturating
  NONSPECIFIC_CURRENT i
}
ASSIGNED { v  i }
STATE { g (uS)  latest }
BREAKPOINT {
  SOLVE decay METHOD cnexp
  i = 1e-6*g*v
}
DERIVATIVE decay { g' = -g/5 }
NET_RECEIVE(weight) {
  g = g + weight*shut()
  latest = least(weight + 0*g, 1)
}
FUNCTION shut() { shut = 1 - g }
FUNCTION least(a, b) { if (a < b) { least = a } else { least = b } }
