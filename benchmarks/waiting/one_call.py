"""Time a pickled call twice in one process, or once: python one_call.py FILE N_CALLS. It runs on any release."""

import json
import pickle
import resource
import sys
import time
import warnings
from pathlib import Path

from joblib.externals.loky import get_reusable_executor

from pgmpy_superstructure import PERM, analyze

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    function, data, options = pickle.loads(Path(sys.argv[1]).read_bytes())
    figures = {"seconds": [], "cpu": []}
    for _ in range(int(sys.argv[2])):
        start, cpu_start = time.perf_counter(), time.process_time()
        if function == "analyze":
            confidence = analyze(data, show_progress=False, **options).confidence
            figures["replicates"] = confidence and confidence.n_replicates
        else:
            PERM(data).estimate(show_progress=False, **options)
        figures["seconds"].append(time.perf_counter() - start)
        figures["cpu"].append(time.process_time() - cpu_start)
    get_reusable_executor().shutdown()  # a worker's memory is known only once it has ended
    peaks = [resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    figures["GB"] = [peak * (1 if sys.platform == "darwin" else 1024) / 1e9 for peak in peaks]
    print(json.dumps(figures))
