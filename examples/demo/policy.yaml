version: 1
agents:
  analyst: analysis
profiles:
  analysis:
    network: none
    file_write: review        # code runs on a throwaway layer; a person approves the diff
    approval_required: false  # so nobody is asked about code that changes nothing
    rules:
      - id: keep-data
        effect: deny
        command: rm
        reason: The source data is not yours to delete.
