: HhSodium of the library, for NEURON.
NEURON {
  SUFFIX HhSodium
  USEION na WRITE ina
  RANGE g_max, m_inf, m_tau, h_inf, h_tau
}
PARAMETER { g_max = 0.12 (S/cm2)  e_rev = 50 (mV) }
ASSIGNED { v (mV)  celsius (degC)  ina (mA/cm2)  m_inf  m_tau (ms)  h_inf  h_tau (ms) }
STATE { m h }
INITIAL {
  rates()
  m = m_inf
  h = h_inf
}
BREAKPOINT {
  SOLVE states METHOD cnexp
  ina = g_max * m * m * m * h * (v - e_rev)
}
DERIVATIVE states {
  rates()
  m' = (m_inf - m) / m_tau
  h' = (h_inf - h) / h_tau
}
PROCEDURE rates() {
  LOCAL pace, alpha, beta
  pace = 3^((celsius - 6.3) / 10)
  alpha = 0.1 * (v + 40) / (1 - exp(-(v + 40) / 10))
  beta = 4 * exp(-(v + 65) / 18)
  m_inf = alpha / (alpha + beta)
  m_tau = 1 / (alpha + beta) / pace
  alpha = 0.07 * exp(-(v + 65) / 20)
  beta = 1 / (1 + exp(-(v + 35) / 10))
  h_inf = alpha / (alpha + beta)
  h_tau = 1 / (alpha + beta) / pace
}
