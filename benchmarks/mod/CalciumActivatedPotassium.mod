: CalciumActivatedPotassium of the library, for NEURON.
NEURON {
  SUFFIX CalciumActivatedPotassium
  USEION k WRITE ik
  USEION ca READ cai
  RANGE g_max, m_inf, m_tau
}
PARAMETER { g_max = 0.001 (S/cm2)  e_rev = -90 (mV) }
ASSIGNED { v (mV)  cai (mM)  ik (mA/cm2)  m_inf  m_tau (ms) }
STATE { m }
INITIAL {
  rates()
  m = m_inf
}
BREAKPOINT {
  SOLVE states METHOD cnexp
  ik = g_max * m * (v - e_rev)
}
DERIVATIVE states {
  rates()
  m' = (m_inf - m) / m_tau
}
PROCEDURE rates() {
  m_inf = 1 / (1 + (0.00043 / cai)^4.8)
  m_tau = 1
}
