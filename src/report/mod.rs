//! One finding to every format; suppressions; the baseline. Knows nothing of the analysis.
