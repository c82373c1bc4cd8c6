"""What a word must hold to be any provider's token, so that few words need Kingfisher's rules.

Loading those takes 0.4 s in each process, and 5 s the first time. A test checks these signs
against the installed rules, and names any rule that has none.
"""

_AT_A_START = """
    4b1d a3- a3t abia absk acca aik_ aiza akcp akia amplitude api- api_ apify_ apk_ aq. asia
    atat authress_ bbdc- bitly bkaa_ bkaj_ bkar_ bkct_ bkpat_ bkps_ bkpt_ bkua_ bsa capella
    ccdb1_ ccipat_ cfat_ cfut_ cloudinary cmvmd cnvca cog_ configcat- couchbase csa_ csk- dapi
    dckr_ ddp_ doo_ dor_ dvc_ eaaa eaac eaam essu_ exo ext_ eyjrijoi eyjtaxjv ezak eztk figd_
    glc_ glsa_ gocspx- gsk_ hf_ hrku- hvb. hvs. ico- ion_ lip_ llx- lsv2_ mdb_ mercury_ mergify_
    mlsn. napi_ nfp_ ntn_ nvapi- nyk_ os_v2_ p8e- pcsk_ pdl_ persona_ phc_ phx_ pina_ pnu_
    polar_ pplx- prf_ pscale_ pul- r8_ ramp_ rdme_ re_ rk_ rnd_ rootly_ rpa_ rubygems_ s-s4t2
    samsara_ sb_secret_ sbp_ sc_ scauth_ sgp_ shippo_ sk- sk_ sm_aat_ sm_pat_ sm_sat_ sntrys_
    sntryu_ sq0atp- sq0csp- swmkey- swmtkn- tgp_ tk-us- tskey- tss_ tvly- ucat_ unkey_ v1.0-
    vca_ vci_ vck_ vcp_ vcr_ vtwn_ waka_ wandb_ whsec_ wrka xkeysib- xnd_ ya29. zpka_ zxlk
"""
_ANYWHERE = """
    _gitlab_ age-secret- aiven .atlasv1. bedrock- cciprj_ clojars_ ddo_ dop_ dp.pt. dt0c01.
    duffel_ fio- flwpubk_ flwseck_ gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ glagent- glcbt- gldt-
    glffct- glft- glimt- gloas- glpat- glptt- glrt- glsoat- gr1348941 lin_api_ npm_ ops_
    packagist_ pat. pmak- pmat- pypi- sat. sg. shpat_ shpca_ shppa_ shpss_ sk-or- xai- xapp- xox
"""
_SHAPES_AT_A_START = (
    *(r"pat\w{14}\.", r"s\.[a-z\d]{24}", r"(?:pa|al)-[\w-]{43}"),
    *(r"eyj[\w-]+\.", r"ey\w+\.ey"),  # JSON web tokens
)
_SHAPES = (r"sk[a-f\d]{8}", r"[a-f\d]{8}\.[a-z\d]{16}", r"[a-z\d]{8}_mmk", r"xapp-\d-")


def _either(literals: str, shapes: tuple[str, ...]) -> str:
    starts = "|".join(literals.replace(".", r"\.").split())
    return "|".join([rf"(?:{starts})[\w.-]{{8}}", *shapes])


# In JSON text, a word may start after an escape.
TOKEN_SIGN = (
    rf"(?i-u:(?:\b|\\[nrt])(?:{_either(_AT_A_START, _SHAPES_AT_A_START)})"
    rf"|{_either(_ANYWHERE, _SHAPES)})"
)
