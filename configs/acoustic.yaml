# The best that needs no download: the 408, GMM supervectors, voice quality and spectral balance.

features:
  sets: [prosodic, supervector, voice]

training:
  augment:
    - slower/faster+room+babble/noise/none
    - slower/faster+room/none+babble/noise+telephone/none
