title: Transistor amplifier
description: A common-emitter stage, measured running at its output and its collector.
netlist: ../../circuits/transistor_amplifier.cir
stimulus:
  resistance: 50
probes:
  - v(out)
  - v(collector)
window:
  stop: 1m
  samples: 100
spreads:
  supply: 6%
  amplitude: 3%
  temperature: [15, 40]
  transistor_gain: [-50%, +100%]
faults:
  - parts: all
  - parts: [Q1.gain]
    kind: low
runs: 50
instrument:
  load:
    resistance: 10meg
    capacitance: 15p
  coupling: dc
  bits: 12
