: HCurrent of the library, for NEURON.
NEURON {
  SUFFIX HCurrent
  NONSPECIFIC_CURRENT i
  RANGE g_max, m_inf, m_tau
}
PARAMETER { g_max = 0.00005 (S/cm2)  e_rev = -43 (mV) }
ASSIGNED { v (mV)  i (mA/cm2)  m_inf  m_tau (ms) }
STATE { m }
INITIAL {
  rates()
  m = m_inf
}
BREAKPOINT {
  SOLVE states METHOD cnexp
  i = g_max * m * (v - e_rev)
}
DERIVATIVE states {
  rates()
  m' = (m_inf - m) / m_tau
}
PROCEDURE rates() {
  m_inf = 1 / (1 + exp((v + 75) / 5.5))
  m_tau = 1 / (exp(-14.59 - 0.086 * v) + exp(-1.87 + 0.0701 * v))
}
