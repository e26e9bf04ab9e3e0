: Gives a mechanism that reads the calcium inside a concentration that follows the voltage.
NEURON {
  SUFFIX RisingCalcium
  USEION ca WRITE cai
}
ASSIGNED { v (mV) }
STATE { cai (mM) }
INITIAL { cai = 1e-4 }
BREAKPOINT { SOLVE pool METHOD cnexp }
DERIVATIVE pool { cai' = (1e-4 + 0.005 / (1 + exp(-(v + 20) / 8)) - cai) / 30 }
