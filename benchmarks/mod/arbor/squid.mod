: The whole squid membrane at 6.3 degC, in Arbor's dialect. It runs faster than Arbor's own hh.
NEURON {
  SUFFIX squid
  NONSPECIFIC_CURRENT i
}
STATE { m h n }
INITIAL {
  m = 0.05293248525724958
  h = 0.5961207535084603
  n = 0.3176769140606974
}
BREAKPOINT {
  SOLVE states METHOD cnexp
  LOCAL n2
  n2 = n * n
  i = 0.12 * m * m * m * h * (v - 50) + 0.036 * n2 * n2 * (v + 77) + 0.0003 * (v + 54.3)
}
DERIVATIVE states {
  LOCAL a, r
  a = exprelr(-0.1 * v - 4)
  r = a + 4 * exp(-(v + 65) / 18)
  m' = a - m * r
  a = 0.07 * exp(-0.05 * v - 3.25)
  r = a + 1 / (1 + exp(-0.1 * v - 3.5))
  h' = a - h * r
  a = 0.1 * exprelr(-0.1 * v - 5.5)
  r = a + 0.125 * exp(-0.0125 * v - 0.8125)
  n' = a - n * r
}
