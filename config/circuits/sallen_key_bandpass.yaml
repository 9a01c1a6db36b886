title: Sallen-Key band-pass filter
description: Four of its faults can make it unstable. The op-amp has rails, so it then oscillates as a board would.
netlist: ../../circuits/sallen_key_bandpass.cir
probes:
  - v(out)
window:
  stop: 300u
  samples: 300
faults:
  - parts: [R2, R3, C1, C2]
    deviation: [+50%, -50%]
runs: 200
instrument:
  noise:
    voltage: 5m
    current: 3u
  bits: 12
  jitter: 0.1u
  ranging: all_runs
