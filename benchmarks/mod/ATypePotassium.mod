: ATypePotassium of the library, for NEURON.
NEURON {
  SUFFIX ATypePotassium
  USEION k WRITE ik
  RANGE g_max, m_inf, m_tau, h_inf, h_tau
}
PARAMETER { g_max = 0.048 (S/cm2)  e_rev = -90 (mV) }
ASSIGNED { v (mV)  ik (mA/cm2)  m_inf  m_tau (ms)  h_inf  h_tau (ms) }
STATE { m h }
INITIAL {
  rates()
  m = m_inf
  h = h_inf
}
BREAKPOINT {
  SOLVE states METHOD cnexp
  ik = g_max * m * h * (v - e_rev)
}
DERIVATIVE states {
  rates()
  m' = (m_inf - m) / m_tau
  h' = (h_inf - h) / h_tau
}
PROCEDURE rates() {
  LOCAL extra, closing
  extra = 1 / (1 + exp((v + 40) / 5))
  closing = exp(-0.038 * (1.5 + extra) * (v - 11))
  m_inf = 1 / (1 + closing)
  m_tau = 4 * exp(-0.038 * (0.825 + extra) * (v - 11)) / (1 + closing)
  if (m_tau < 0.1) { m_tau = 0.1 }
  h_inf = 1 / (1 + exp(0.11 * (v + 56)))
  h_tau = 0.26 * (v + 50)
  if (h_tau < 2) { h_tau = 2 }
}
