# Both papers' features together: the 408 and GMM supervectors. Works offline.

features:
  sets: [prosodic, supervector]
