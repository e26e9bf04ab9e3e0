TITLE A fast potassium channel
COMMENT
  It has the habits of published files: a table, a nudged v, and values for what the simulator provides.
ENDCOMMENT

NEURON {
  SUFFIX kv3
  USEION k READ ek WRITE ik
  RANGE gbar, g
  GLOBAL ninf
  THREADSAFE
}
UNITS { (mV) = (millivolt)  (mA) = (milliamp) }
PARAMETER {
  gbar = .01 (mho/cm2) <0, 1e9>
  shift = 10 (mV)
  celsius = 37 (degC)  : ignored
  ek = -100 (mV)       ? and so is this
}
ASSIGNED { v (mV)  ik (mA/cm2)  g  ninf  ntau (ms)  pace }
STATE { n FROM 0 TO 1 }

BREAKPOINT {
  SOLVE states METHOD cnexp
  g = gbar*n^2
  ik = g*(v - ek)
}
INITIAL {
  pace = 3^((celsius - 16.3 (degC))/10)
  rates()
  n = ninf
}
DERIVATIVE states {
  rates()
  n' = (ninf - n)/ntau*pace
}
UNITSOFF
PROCEDURE rates() {
  TABLE ninf, ntau DEPEND shift FROM -10 TO 10 WITH 2
  v = v - shift
  ninf = logistic(v/10)
  if (v < -50) { ntau = 1 } else { ntau = 4 }
}
FUNCTION logistic(x) { logistic = 1/(1 + exp(-x)) }
UNITSON
