: MTypePotassium of the library, for NEURON.
NEURON {
  SUFFIX MTypePotassium
  USEION k WRITE ik
  RANGE g_max, m_inf, m_tau
}
PARAMETER { g_max = 0.00007 (S/cm2)  e_rev = -90 (mV) }
ASSIGNED { v (mV)  ik (mA/cm2)  m_inf  m_tau (ms) }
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
  m_inf = 1 / (1 + exp(-(v + 35) / 10))
  m_tau = 1000 / (3.3 * exp((v + 35) / 20) + exp(-(v + 35) / 20))
}
