: Gives a mechanism that changes concentrations some currents to follow. They sum to 0.
NEURON {
  SUFFIX Influx
  USEION ca WRITE ica
  USEION na WRITE ina
  USEION k WRITE ik
}
ASSIGNED { v (mV)  ica (mA/cm2)  ina (mA/cm2)  ik (mA/cm2) }
STATE { open }
BREAKPOINT {
  SOLVE gating METHOD cnexp
  ica = -0.002 * open
  ina = -0.002 * open
  ik = 0.004 * open
}
DERIVATIVE gating { open' = (1 / (1 + exp(-(v + 20) / 8)) - open) / 3 }
