UNITS {
  FARADAY = (faraday) (10000 coulomb)
  PI = (pi) (1)
}
DEFINE SHELLS 3
