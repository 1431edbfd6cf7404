# The 408 features, Fisher selection, KLDDP and a linear SVM. Works offline.

# Where the recordings are and what their labels are. Paths start at this file's folder.
corpus:
  # The folder of recordings, or a list of them: one for each corpus.
  # path: null
  # A table, annotation or Kaldi folder that gives the labels; or one for each folder.
  # labels: null
  # How paths give labels and speakers: auto, emodb, ravdess, banglaser, enterface, cremad, savee,
  # tess, casia, iemocap, emotion, speaker/emotion, emotion/speaker, speaker, unlabelled.
  # layout: auto
  # Or your own naming, such as '{speaker}_{label}_*'.
  # pattern: null
  # A table's columns where their headers are not known: {label: Vote}, a template such as {file:
  # 'dia{a}_utt{b}'}, or null for none. The roles are file, label, speaker, rater, fold, split,
  # corpus, channel, start, end, duration.
  # columns: {}
  # Columns of ratings, to predict as numbers in place of labels.
  # target: []
  # The columns that each hold one rater's answer, for label or for a target, such as {label: [ann,
  # bob, cem]} or {arousal: 'a?_A'}.
  # raters: {}
  # Or columns that count the votes, each named after its label.
  # votes: []
  # What is learnt from several raters: the majority, or soft labels; of ratings, the mean.
  # consensus: null
  # What a table writes for no answer, such as [-1, 999].
  # missing: []
  # The lowest and highest rating, such as [1, 5]; or those of each target or corpus, such as {lab:
  # [1, 5], crowd: [1, 9]}. Corpora on different scales are converted to one.
  # scale: {}
  # Whether a table counts channels from 0 or from 1, where its rows do not show that.
  # first_channel: null
  # A table with a row for each speaker, whose columns evaluation.by can name.
  # speakers: null
  # A table's text encoding, such as shift_jis, where the guess is wrong.
  # encoding: null
  # Labels to join, such as {negative: [anger, fear]}.
  # merge: {}
  # Use only these labels.
  # keep: []
  # Leave out these labels.
  # drop: []
  # Leave out these files.
  # exclude: []

# What is measured in each recording.
features:
  # One or more of prosodic, supervector, voice, whisper, file. However many values each has, they
  # count about alike.
  sets: [prosodic]
  # For whisper: a Hugging Face name, perhaps with @revision, or a folder.
  encoder: openai/whisper-base
  # For whisper: the layers to pool, counted from 1.
  layers: [2, 3, 4]
  # For whisper: what is taken of them over time: mean, std.
  pooling: [mean, std]
  # For whisper: seconds of silence that the encoder hears at each end.
  silence: 0.0
  # For whisper: from this layer on, keep every second frame, which halves the work.
  halve_from: null
  # For whisper: int8, or float32, which takes three times as long.
  precision: int8
  # For file: a CSV or NPZ table of features, as --features names it.
  file: null
  # For file: the columns to use, with * and ?; !name leaves one out. Default: all.
  columns: []

# The universal background model (UBM) of the supervector set.
supervector:
  # Gaussians in the mixture.
  components: 64
  # The relevance factor of MAP adaptation.
  relevance: 16.0
  # The label whose training recordings the UBM is fitted on; if none has it, all.
  neutral: neutral
  # Or a folder of other recordings to fit it on.
  background: null

# Fisher selection.
select:
  # How many of the weakest features to drop.
  drop: 35

# The projection. Of a list, the search picks one value, using training speakers only.
reduce:
  # One of none, pca, kpca, lda, lpp, mfa, dm, llddp, klddp.
  method: klddp
  # Outputs to keep: a count, or a cumulative contribution such as 90%.
  dimension: [6, 12, 48]
  # Diffusion steps: each output is scaled by its eigenvalue to this power.
  t: [1, 2, 4]
  # The weight of LDDP's neighbour graph.
  tau: [0.001, 0.003, 0.01]
  # Regularisation, in mean eigenvalues.
  ridge: [0.1, 0.3, 1.0, 3.0]
  # The kernel's rho^2, in total feature variances.
  width: [2.0, 8.0, 32.0]
  # Nearest neighbours joined in a graph.
  neighbours: [10]
  # Their weights: binary (0 or 1) or heat.
  graph: [binary]

# The classifier. Lists are searched, as above.
classifier:
  # One of svm, svm-rbf, knn, naive-bayes, ridge.
  method: svm
  # The SVM's cost, on rows of total variance 1.
  C: [0.1, 1.0, 10.0]
  # For svm-rbf: rho^2, as reduce.width.
  svm_width: [0.5, 2.0, 8.0]
  # For knn: the neighbours that vote.
  k: [5, 11, 25]
  # For ridge: regularisation, in mean variances of a feature.
  penalty: [0.1, 0.3, 1.0, 3.0, 10.0]

# How a model is fitted, for use and inside each fold.
training:
  # Also learn from these degraded copies. A + joins a copy's steps, and a / the choices for a step:
  # room, babble, noise, telephone, slower, faster, none.
  augment: [slower/faster+room+babble/noise/none, slower/faster+room/none+babble/noise+telephone/none]
  # A folder of impulse responses, which half of the copies' rooms come from.
  rooms: null
  # A folder of other sound, which half of the copies' babble and noise comes from.
  backgrounds: null
  # Normalise features within each speaker. A different protocol, and labelled so.
  per_speaker: false
  # Adapt this model, as --from does: general, or a model file.
  start_from: null
  # How common the labels are where the model is used: shares (as in training), equal, or such as
  # {neutral: 0.8}, with the others equal.
  prior: shares
  # For ridge: a folder of unlabelled everyday speech, whose variety it should ignore.
  ordinary: null
  # What the search and the calibration hold out: speakers, or corpora.
  hold_out: speakers
  # Folds of training speakers for the search and the calibration.
  inner_folds: 3
  # Above this many rows, copies included, use the approximations that scale.
  exact_rows: 5000
  # Rows to expand an approximate kernel on; if not given, 2,000 or what fits in 1.4 GB.
  landmarks: null

# Cross-validation.
evaluation:
  # auto, loso (one speaker a fold), speakers, corpora (one corpus a fold), split (train, dev and
  # test), table (its fold column) or stratified.
  protocol: auto
  # Folds for the speakers and stratified protocols; 5 if not given.
  folds: null
  # Repeats of those two, each with a new random partition.
  repeats: 1
  # Methods to show beside yours: reducers, or svm-rbf with none.
  compare: [none, pca, lda, svm-rbf]
  # Table columns to break the results down by, such as sex.
  by: []
  # Each label gets a threshold that passes this share of the other recordings.
  false_alarms: 0.05
  # State that the model of --from or --model has heard none of these speakers.
  new_speakers: false
  # Also score every method at each of these dimensions.
  sweep: []
  # Also run the LDDP methods with t = 0, and with tau = 0.
  ablation: false
  # Show a paper's table beside ours: lddp, gmm-svm.
  paper: null

# Decides how speakers fall into folds.
seed: 0
