: Has the name of its ion, and starts from the calcium that another mechanism sets.
NEURON {
  USEION ca READ cai WRITE ica
  RANGE seen
}
ASSIGNED { cai  ica  seen }
INITIAL { seen = cai }
BREAKPOINT { if (t < 1) { ica = -0.1 } else { ica = 0*seen } }
