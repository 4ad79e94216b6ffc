"""Detection of exchanges on suicide, self-harm, harm to others and abuse."""
