"""From a corpus table to a plot of symptoms over sessions, and a kappa.

corpus.csv is synthetic and model-written, and its two columns of codes are model-labelled.

Usage: python examples/study.py OUTPUT_DIRECTORY PASSPHRASE_FILE
"""

import sys
from pathlib import Path

from engine import api

output_directory, passphrase_file = map(Path, sys.argv[1:])

vault, recovery_key = api.create_vault(folder=output_directory / "vault", passphrase_file=passphrase_file)
print("Recovery key:", recovery_key)
with vault:
    api.import_files(vault, Path(__file__).with_name("corpus.csv"), consent=True, language="en")
    tables = api.read_tables(vault, ["sessions", "utterances", "concepts"])

    # The table has two raters' codes for the client's turns. Raters can also code in the app.
    api.load_codebook(vault, Path(__file__).with_name("codebook.csv"))
    for session_id, turns in tables["utterances"].query("role == 'patient'").groupby("session"):
        for rater in (1, 2):
            codes = turns.set_index("utterance")[f"focus_{rater}"]
            api.set_codes(vault, str(session_id), codes, scheme="Focus", rater=rater)
    agreement = api.compute_agreement(vault)
    print(agreement.to_string(index=False))

# Distinct symptoms that the client reports as present. A session without any counts as 0.
symptoms = tables["concepts"].query("label == 'Symptom' and present > 0")
sessions = tables["sessions"]
sessions["symptoms"] = sessions["session"].map(symptoms["session"].value_counts()).fillna(0).astype(int)
print(sessions[["client", "arm", "number", "day", "phq9", "symptoms"]].to_string(index=False))

means = sessions.pivot_table(index="number", columns="arm", values="symptoms")
axes = means.plot(marker="o", xlabel="Session", ylabel="Symptoms reported", xticks=means.index, ylim=0)
axes.figure.savefig(output_directory / "symptoms.png")
