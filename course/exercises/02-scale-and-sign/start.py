COMMAND = "mbpoll -1 -0 -t 3 -r 100 -c 3 -p 15020 127.0.0.1"


def decode(words):
    """`words` are the registers that COMMAND read, each from 0 to 65535."""
    return {"L1": words[0], "T1": words[1], "F2": words[2]}
