: HhPotassium of the library, for NEURON.
NEURON {
  SUFFIX HhPotassium
  USEION k WRITE ik
  RANGE g_max, n_inf, n_tau
}
PARAMETER { g_max = 0.036 (S/cm2)  e_rev = -77 (mV) }
ASSIGNED { v (mV)  celsius (degC)  ik (mA/cm2)  n_inf  n_tau (ms) }
STATE { n }
INITIAL {
  rates()
  n = n_inf
}
BREAKPOINT {
  SOLVE states METHOD cnexp
  ik = g_max * n * n * n * n * (v - e_rev)
}
DERIVATIVE states {
  rates()
  n' = (n_inf - n) / n_tau
}
PROCEDURE rates() {
  LOCAL pace, alpha, beta
  pace = 3^((celsius - 6.3) / 10)
  alpha = 0.01 * (v + 55) / (1 - exp(-(v + 55) / 10))
  beta = 0.125 * exp(-(v + 65) / 80)
  n_inf = alpha / (alpha + beta)
  n_tau = 1 / (alpha + beta) / pace
}
