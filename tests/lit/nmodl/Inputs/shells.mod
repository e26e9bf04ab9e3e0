: Calcium diffuses inwards through shells, and a fast buffer binds it in the outermost.
NEURON {
  SUFFIX shells
  USEION ca READ ica WRITE cai
}
INCLUDE "constants.inc"
PARAMETER { on = 1e6 (/mM-ms)  off = 1e3 (/ms)  total = 0.1 (mM)  start = 1e-3 (mM) }
ASSIGNED { diam (um)  ica (mA/cm2)  cai (mM)  volume[SHELLS] }
STATE { ca[SHELLS] (mM)  free  bound }
INITIAL {
  cai = start
  FROM i = 0 TO SHELLS - 1 {
    volume[i] = diam*(SHELLS - i)
    ca[i] = cai
  }
  bound = total/2
  free = total/2
}
BREAKPOINT { SOLVE spread METHOD sparse }
KINETIC spread {
  COMPARTMENT i, volume[i] {ca}
  COMPARTMENT volume[0] {free bound}
  ~ ca[0] << (-ica*PI*diam/(2*FARADAY))
  FROM i = 0 TO SHELLS - 2 { ~ ca[i] <-> ca[i + 1] (100, 100) }
  ~ ca[0] + free <-> bound (on*volume[0], off*volume[0])
  CONSERVE bound + free = total*volume[0]
  cai = ca[0]
}
