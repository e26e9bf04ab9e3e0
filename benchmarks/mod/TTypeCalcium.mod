: TTypeCalcium of the library, for NEURON.
NEURON {
  SUFFIX TTypeCalcium
  USEION ca READ eca WRITE ica
  RANGE g_max, m_inf, m_tau, h_inf, h_tau
}
PARAMETER { g_max = 0.0005 (S/cm2) }
ASSIGNED { v (mV)  celsius (degC)  eca (mV)  ica (mA/cm2)  m_inf  m_tau (ms)  h_inf  h_tau (ms) }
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
  LOCAL pace
  pace = 3^((celsius - 24) / 10)
  m_inf = 1 / (1 + exp(-(v + 57) / 6.2))
  m_tau = (0.612 + 1 / (exp(-(v + 132) / 16.7) + exp((v + 16.8) / 18.2))) / pace
  h_inf = 1 / (1 + exp((v + 81) / 4))
  if (v < -80) {
    h_tau = exp((v + 467) / 66.6) / pace
  } else {
    h_tau = (28 + exp(-(v + 22) / 10.5)) / pace
  }
}
