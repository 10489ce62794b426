"""Common given names that are seldom surnames, so not James, Thomas, Martin or Paul."""

_NAMES = """
aaron adrian alan albert alberto alessandro alexandra alice alison amanda amy ana andrea andreas
andrew angela ann anna anne antonio barbara ben bengt bernd beth betty birgit bob brenda brian
bruno carl carla carlos carol caroline catherine charlotte chris christina christine christoph
christopher claire claudia cynthia dan daniela david deborah dennis diana diane dieter dirk dmitri
donald donna dorothy douglas edward elena elinor elisabeth elizabeth ellen emily emma eric erik
erika etienne eva federico fernando florian francesca francesco francois frederick fritz gary
geoffrey gerald gerhard giovanni giulia giuseppe greg hannah hans harold heike heinz helen helga
helmut hiroshi ian igor ilya inge ingrid isabel isabelle ivan jack jacques jan jane janet janine
jason javier jean jeff jeffrey jennifer jens jeremy jessica jim joan joanna joe johann johannes
john jonathan jorge jose joseph joshua juan judith julia julie jurgen karen karin karl kate
katharina katherine kathleen katrin keith kenneth kevin klaus kurt larry lars laszlo laura linda
lisa luca lucy luigi luis lukas manfred manuel marc marcel marco margaret maria marie mario mark
markus marta martha martina mary matthew matthias melissa michael michelle miguel mike monika
nancy natalie nicholas nicole niklas nina olga oskar pablo pamela paolo patricia patrick paula
pedro pekka peter petra philip philippe pierre rachel rainer rajesh ralph rebecca richard robert
roberto roger ronald ruth sabine sally samuel sandra sanjay sara sarah sebastian sergei sharon
silvia simone siobhan sofia sophie stefan stephanie stephen steve steven susan susanne sven
takashi teresa tim timothy tobias tom ulrich ulrike ursula uwe victoria vladimir wendy william
wolfgang yuri yves
"""
GIVEN_NAMES = frozenset(_NAMES.split())
