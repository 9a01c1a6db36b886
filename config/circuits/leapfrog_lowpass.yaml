title: Leapfrog low-pass filter
description: >-
  Every passive can move by six standard deviations, open or short. The op-amps have rails, so an unstable
  circuit saturates or oscillates as a board would. The pulse lasts 1 ms, since the filter passes little of a shorter one.
netlist: ../../circuits/leapfrog_lowpass.cir
probes:
  - v(out)
window:
  stop: 4m
  samples: 200
tolerances: # three standard deviations of 2%
  resistors: 6%
  capacitors: 6%
faults:
  - parts: passives
    deviation: [+12%, -12%]
    kind: [open, short]
runs: 200
instrument:
  noise:
    voltage: 5m
    current: 3u
  bits: 12
  jitter: 0.1u
