title: Precision rectifier
description: A full-wave rectifier of two op-amps, with faults in its passives, its diodes and an op-amp's bandwidth.
netlist: ../../circuits/precision_rectifier.cir
stimulus:
  resistance: 50
probes:
  - v(out)
window:
  stop: 1m
  samples: 200
tolerances:
  resistors: 1%
  capacitors: 10%
spreads:
  amplitude: 1%
  temperature: [15, 40]
faults:
  - parts: all
  - parts: [X1.gbw]
    deviation: -99%
runs: 50
instrument:
  load:
    resistance: 10meg
    capacitance: 15p
  coupling: dc
  bits: 12
