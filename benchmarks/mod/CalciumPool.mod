: CalciumPool of the library, for NEURON.
NEURON {
  SUFFIX CalciumPool
  USEION ca READ ica WRITE cai
}
PARAMETER { depth = 0.1 (um)  free_fraction = 0.05  tau = 80 (ms)  ca_rest = 0.00005 (mM) }
ASSIGNED { ica (mA/cm2) }
STATE { cai (mM) }
INITIAL { cai = ca_rest }
BREAKPOINT { SOLVE states METHOD cnexp }
DERIVATIVE states { cai' = -10000 * free_fraction * ica / (2 * 96485.33212 * depth) + (ca_rest - cai) / tau }
