"""Sentences, each with a German term that a glossary asks for and T5-small would not choose itself."""

_CASES = """\
Please restart the computer after the update.|Rechner
The doctor will see you in ten minutes.|Mediziner
We have sent the invoice to your new address.|Anschrift
Take the lift to the third floor and turn left.|Fahrstuhl
The car was parked in front of the bakery.|Wagen
Our customers expect an answer within two days.|Klienten
The meeting has been moved to Thursday afternoon.|Besprechung
You can download the file from our website.|Homepage
The train to Hamburg leaves on Saturday morning.|Sonnabend
She bought three kilos of oranges at the market.|Apfelsinen
The company opened a new factory in Poland.|Werk
Every user must accept the terms before signing in.|Anwender
The screen goes dark after five minutes.|Monitor
He lost his mobile phone on the way to work.|Mobiltelefon
The government wants to lower taxes for small firms.|Betriebe
The results of the study were published last week.|Untersuchung
Children under six travel free with a valid ticket.|Fahrschein
The teacher explained the problem a second time.|Aufgabe
We could not find an error in the program.|Software
The price includes breakfast and a parking space.|Stellplatz
The employees received a letter from the director.|Beschäftigten
Heavy rain flooded the road during the night.|Fahrbahn
The museum is closed for repairs until the spring.|Frühjahr
Please keep your receipt in case you return the goods.|Kassenbon"""

CASES = [
    (f"translate English to German: {sentence}", term)
    for sentence, term in (line.split("|") for line in _CASES.splitlines())
]
