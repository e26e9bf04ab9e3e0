: A linear system for the first values, and a scheme whose states start at 0 although they sum to 1.
NEURON {
  SUFFIX solved
  USEION h READ eh WRITE ih VALENCE 1
}
ASSIGNED { v  eh  ih }
STATE { a b  closed open }
INITIAL { SOLVE start }
LINEAR start {
  ~ 2*b = -v/10
  ~ a + b = 1
}
BREAKPOINT {
  SOLVE gating METHOD sparse
  ih = 1e-3*open*(v - eh)
}
KINETIC gating {
  ~ closed <-> open (1, 3)
  CONSERVE open + closed = 1
}
