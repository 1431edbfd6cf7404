# The best that needs no download: the 408, GMM supervectors, voice quality and spectral balance.

features:
  sets: [prosodic, supervector, voice]
