name: Missed secret or false alarm
description: A secret is not found, or ordinary text is reported
body:
  - type: markdown
    attributes:
      value: |
        **Issues are public. Do not paste a real secret, a real log, or the output of `--reveal`.**
        Use a made-up value of the same format. A masked report still shows paths, commands and project names, so read it first.
        If agentlogs exposed a secret or damaged a log, do not use this form: SECURITY.md says how to report that in private.
  - type: input
    id: version
    attributes:
      label: Version
      description: The output of `agentlogs --version`
    validations:
      required: true
  - type: textarea
    id: text
    attributes:
      label: The text
      description: The line and its neighbours, with a made-up value of the same length and alphabet
    validations:
      required: true
  - type: textarea
    id: outcome
    attributes:
      label: What should happen
      description: For a false alarm, the rule that reported it. For a new key format, a link to the issuer's description of it
    validations:
      required: true
  - type: checkboxes
    id: no-secrets
    attributes:
      label: Before you send this
      options:
        - label: Every secret above is made up.
          required: true
