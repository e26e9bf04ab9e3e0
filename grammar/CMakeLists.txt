add_library(nnm_grammar INTERFACE)
