: MarkovSodium of the library, for NEURON.
NEURON {
  SUFFIX MarkovSodium
  USEION na WRITE ina
  RANGE g_max
}
PARAMETER { g_max = 0.12 (S/cm2)  e_rev = 50 (mV) }
ASSIGNED { v (mV)  celsius (degC)  ina (mA/cm2) }
STATE { closed_0 closed_1 closed_2 open inactive }
INITIAL { SOLVE states STEADYSTATE sparse }
BREAKPOINT {
  SOLVE states METHOD sparse
  ina = g_max * open * (v - e_rev)
}
KINETIC states {
  LOCAL pace, opening, closing, recovery
  pace = 3^((celsius - 6.3) / 10)
  opening = pace * 0.1 * (v + 40) / (1 - exp(-(v + 40) / 10))
  closing = pace * 4 * exp(-(v + 65) / 18)
  recovery = pace * 0.07 * exp(-(v + 65) / 20)
  ~ closed_0 <-> closed_1 (3 * opening, closing)
  ~ closed_1 <-> closed_2 (2 * opening, 2 * closing)
  ~ closed_2 <-> open (opening, 3 * closing)
  ~ closed_1 <-> inactive (pace * 0.24, 0)
  ~ closed_2 <-> inactive (pace * 0.4, recovery)
  ~ open <-> inactive (pace * 1.5, 0)
  CONSERVE closed_0 + closed_1 + closed_2 + open + inactive = 1
}
