COMMAND = "mbpoll -1 -0 -t 3 -r 100 -c 4 -p 15020 127.0.0.1"
SCALES = {"L1": 0.1, "T1": 0.01, "F2": 0.001}


def signed(word):
    return word - 65536 if word >= 32768 else word


def decode(words):
    quality = words[3]
    return {
        name: signed(words[index]) * scale if quality >> index & 1 else None
        for index, (name, scale) in enumerate(SCALES.items())
    }
