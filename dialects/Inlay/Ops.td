// All ops of the inlay dialect.
include "Inlay/BlockOps.td"
include "Inlay/ContractionOps.td"
include "Inlay/ControlOps.td"
include "Inlay/DataOps.td"
include "Inlay/MapOps.td"
include "Inlay/MovementOps.td"
include "Inlay/QuantizationOps.td"
include "Inlay/ReductionOps.td"
