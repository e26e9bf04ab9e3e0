: Steps its own state, and leaves `drive` for the next currents to find.
NEURON {
  SUFFIX stepped
  NONSPECIFIC_CURRENT i
  RANGE calls
}
PARAMETER { tau = 5 (ms)  x0 = 0.25 }
ASSIGNED { v  dt  drive  calls }
STATE { x  before }
BREAKPOINT {
  SOLVE advance
  calls = calls + 1
  i = drive*x
}
PROCEDURE advance() {
  before = x
  x = x + (1 - exp(-dt/tau))*(1 - x)
  drive = 1e-3
  VERBATIM
  return 0;
  ENDVERBATIM
}
