version: 1
sources:
  qm8700: a reseller's model table
  qm9700: https://docs.nvidia.com/networking/display/qm97x0pub/specifications
  q3400: https://github.com/netbox-community/devicetype-library/blob/edd51b5700cbdf490e171394ce76e5fb3c6ede08/device-types/Nvidia/Q3400-RA.yaml
  network: https://github.com/stas00/ml-engineering/blob/744d01e18b79512572f64a6bbd8b5f4a725203a7/network/README.md
  tomahawk5: https://www-prod.techinsights.com/ko/node/49000
  slingshot: https://alcf.anl.gov/support-center/aurora/interconnect
switches:
  qm8700:
    ports: {value: 40, source: qm8700}
    speed: {value: 200 Gb/s, source: qm8700}
  qm9700:
    ports: {value: 64, source: qm9700}
    speed: {value: 400 Gb/s, source: qm9700}
  q3400:
    ports: {value: 144, source: q3400}
    speed: {value: 800 Gb/s, source: q3400}
  sn5600:
    ports: {value: 64, source: network}
    speed: {value: 800 Gb/s, source: network}
  tomahawk5:
    ports: {value: 64, source: tomahawk5}
    speed: {value: 800 Gb/s, source: tomahawk5}
  tomahawk6:
    ports: {value: 64, assumption: a trade blog's figure}
    speed: {value: 1600 Gb/s, assumption: a trade blog's figure}
  slingshot:
    ports: {value: 64, source: slingshot}
    speed: {value: 200 Gb/s, source: slingshot}
