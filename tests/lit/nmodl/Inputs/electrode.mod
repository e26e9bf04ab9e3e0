NEURON {
  POINT_PROCESS Electrode
  ELECTRODE_CURRENT i
  RANGE amp, del
}
PARAMETER { amp (nA)  del = 1 (ms) }
BREAKPOINT {
  at_time(del)
  if (t >= del) { i = amp } else { i = 0 }
}
