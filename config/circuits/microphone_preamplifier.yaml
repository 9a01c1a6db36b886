# The settings are those that `analogdx init` writes for this netlist.
title: Microphone preamplifier
description: A discrete input stage, a tone control and a level meter, with the faults of real boards.
netlist: ../../circuits/microphone_preamplifier.cir
loads: [RLOAD]
potentiometers: [[RGAINA, RGAINB], [RBASSA, RBASSB], [RTREBLEA, RTREBLEB]]
stimulus:
  source: VIN
  resistance: 50
probes:
  - v(out)
window:
  start: 0
  stop: 2m
  samples: 400
  settle: true
tolerances:
  resistors: 5%
  capacitors: 10%
  inductors: 10%
  distribution: normal
  parts:
    DZ1.bv: 5%
spreads:
  supply: 6%
  amplitude: 3%
  temperature: [15, 40]
  transistor_gain: [-50%, +100%]
instrument:
  load:
    resistance: 10meg
    capacitance: 15p
  coupling: dc
  bits: 8
faults:
  - {parts: passives, kind: open, weight: 0.6}
  - {parts: passives, kind: short, weight: 0.08, weights: {capacitors: 3}}
  - {parts: passives, kind: high, weight: 0.3, weights: {capacitors: 0.3}}
  - {parts: passives, kind: low, weight: 0.08, weights: {capacitors: 3}}
  - {parts: passives, kind: decade, weight: 0.12, rare: true}
  - {parts: [C1, C2, C3, C4, C6, C8, C12, C14], kind: dried, weight: 1}
  - {parts: [C1, C2, C3, C4, C6, C8, C12, C14], kind: [leak, reversed], weight: 0.3, leak: [100, 1meg]}
  - {parts: junctions, kind: short, weight: 0.3}
  - {parts: junctions, kind: open, weight: 0.3}
  - {parts: junctions, kind: leak, weight: 0.15}
  - {parts: diodes, kind: reversed, weight: 0.3}
  - {parts: transistors, kind: turned, weight: 0.1}
  - {parts: transistors, kind: rotated, weight: 0.03, rare: true}
  - {parts: [DZ1.bv], kind: [high, low], weight: 0.15}
  - {parts: subcircuits, kind: [dead, stuck, open], weight: 0.3}
  - {parts: rails, kind: [missing, sagging], weight: 0.6}
  - {parts: rails, kind: weak, weight: 0.15, rare: true}
  - {parts: [all, subcircuits], kind: bridge, weight: 0.1}
  - {neighbours: others, share: 10%, rare: true}
runs: 20
