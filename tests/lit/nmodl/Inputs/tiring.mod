: Each connection has resources of its own.
NEURON {
  POINT_PROCESS Tiring
  NONSPECIFIC_CURRENT i
}
PARAMETER { k = 0.4  recovery = 20 (ms) }
ASSIGNED { v  i  kept }
STATE { g (uS) }
INITIAL { kept = rest_of(k) }
BREAKPOINT {
  SOLVE decay METHOD cnexp
  i = g*v
}
DERIVATIVE decay { g' = -g/5 }
NET_RECEIVE(weight (uS), w, last (ms)) {
  INITIAL { w = 1 }
  if (flag == 0) {
    w = 1 - (1 - w)*exp(-(t - last)/recovery)
    g = g + weight*w*k
    w = w*kept
    last = t
  }
}
FUNCTION rest_of(share) { rest_of = 1 - share }
