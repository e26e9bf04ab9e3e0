print("NEURON { SUFFIX chain } PARAMETER { up = 0.9 } STATE { s[64] }")
print("INITIAL { SOLVE k STEADYSTATE sparse }")
print("KINETIC k { FROM i = 0 TO 62 { ~ s[i] <-> s[i + 1] (up, 1) }")
print("CONSERVE", " + ".join(f"s[{k}]" for k in range(64)), "= 1 }")
