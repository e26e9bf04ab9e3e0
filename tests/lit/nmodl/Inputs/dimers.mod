: A steady state that is not linear.
NEURON { SUFFIX dimers }
PARAMETER { total = 3 }
STATE { pair single }
INITIAL {
  single = total
  SOLVE pairing STEADYSTATE sparse
}
BREAKPOINT { SOLVE pairing METHOD sparse }
KINETIC pairing {
  ~ 2 single <-> pair (1, 1)
  CONSERVE 2 pair + single = total
}
