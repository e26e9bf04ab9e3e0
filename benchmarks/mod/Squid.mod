: The whole squid membrane at 6.3 degC, written so that CoreNEURON's loops vectorise: no ions, calls or branches.
NEURON {
  SUFFIX Squid
  NONSPECIFIC_CURRENT i
  RANGE g
}
ASSIGNED { v (mV)  i (mA/cm2)  g (S/cm2) }
STATE { m h n }
INITIAL {
  m = 0.05293248525724958
  h = 0.5961207535084603
  n = 0.3176769140606974
}
BREAKPOINT {
  LOCAL g_na, g_k
  SOLVE states METHOD cnexp
  g_na = 0.12 * m * m * m * h
  g_k = 0.036 * n * n * n * n
  g = g_na + g_k + 0.0003
  i = g_na * (v - 50) + g_k * (v + 77) + 0.0003 * (v + 54.3)
  CONDUCTANCE g
}
DERIVATIVE states {
  LOCAL alpha, m_inf, m_rate, h_inf, h_rate, n_inf, n_rate
  alpha = 0.1 * (v + 40) / (1 - exp(-(v + 40) / 10))
  m_rate = alpha + 4 * exp(-(v + 65) / 18)
  m_inf = alpha / m_rate
  alpha = 0.07 * exp(-(v + 65) / 20)
  h_rate = alpha + 1 / (1 + exp(-(v + 35) / 10))
  h_inf = alpha / h_rate
  alpha = 0.01 * (v + 55) / (1 - exp(-(v + 55) / 10))
  n_rate = alpha + 0.125 * exp(-(v + 65) / 80)
  n_inf = alpha / n_rate
  m' = (m_inf - m) * m_rate
  h' = (h_inf - h) * h_rate
  n' = (n_inf - n) * n_rate
}
