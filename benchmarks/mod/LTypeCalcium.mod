: LTypeCalcium of the library, for NEURON.
NEURON {
  SUFFIX LTypeCalcium
  USEION ca READ eca WRITE ica
  RANGE g_max, m_inf, m_tau, h_inf, h_tau
}
PARAMETER { g_max = 0.0001 (S/cm2) }
ASSIGNED { v (mV)  eca (mV)  ica (mA/cm2)  m_inf  m_tau (ms)  h_inf  h_tau (ms) }
STATE { m h }
INITIAL {
  rates()
  m = m_inf
  h = h_inf
}
BREAKPOINT {
  SOLVE states METHOD cnexp
  ica = g_max * m * m * h * (v - eca)
}
DERIVATIVE states {
  rates()
  m' = (m_inf - m) / m_tau
  h' = (h_inf - h) / h_tau
}
PROCEDURE rates() {
  LOCAL alpha, beta
  alpha = 0.055 * (v + 27) / (1 - exp(-(v + 27) / 3.8))
  beta = 0.94 * exp(-(v + 75) / 17)
  m_inf = alpha / (alpha + beta)
  m_tau = 1 / (alpha + beta)
  alpha = 0.000457 * exp(-(v + 13) / 50)
  beta = 0.0065 / (1 + exp(-(v + 15) / 28))
  h_inf = alpha / (alpha + beta)
  h_tau = 1 / (alpha + beta)
}
