inlay_add_compiler_library(InlayMath
  Erf.cpp
  ExpandMath.cpp
  Exponential.cpp
  Expr.cpp
  Logarithm.cpp
  Power.cpp
  Rounding.cpp
  Support.cpp
  Trigonometry.cpp
  LINK InlayDialect InlayTarget)
