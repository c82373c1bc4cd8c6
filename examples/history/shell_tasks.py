"""Six kinds of shell task. `variant` picks the region, product or service."""

from history.plan import Plan, stage
from history.shop import PRODUCTS, REGIONS, SERVICES, Shop

ORDER_LOOKS = ("ls", "head -3 orders.csv", "wc -l orders.csv orders_old.csv", "tail -2 orders.csv")
LOG_LOOKS = ("ls", "head -3 app.log", "wc -l app.log app_old.log", "tail -2 app.log")


def region_units(shop: Shop, variant: int) -> Plan:
    region = REGIONS[variant]
    units = sum(o.quantity for o in shop.orders if o.region == region and o.status == "paid")
    stages = (
        stage(
            "Picking out the region.",
            f"grep ,{region}, @ > region.csv",
            "orders.csv",
            "orders_old.csv",
            also=f"awk -F, '$3 == \"{region}\"' orders.csv > region.csv",
        ),
        stage("Keeping paid orders.", "grep @ region.csv > paid.csv", "paid", "-v paid", "-v open"),
        stage("Adding up.", "awk -F, '{n += $@} END {print n}' paid.csv | tee units.txt", "5", "6"),
    )
    prompt = f"Write the number of units in paid {region} orders of orders.csv to units.txt."
    reviews = ("cat units.txt", "wc -l paid.csv", "head -2 paid.csv")
    return Plan("bash", prompt, ORDER_LOOKS, stages, reviews, "cat units.txt", str(units))


def product_buyers(shop: Shop, variant: int) -> Plan:
    product = PRODUCTS[variant]
    buyers = {o.customer for o in shop.orders if o.product == product and o.status == "open"}
    stages = (
        stage(
            "Finding the orders.",
            f"grep ',{product},.*@' orders.csv > picked.csv",
            "open",
            "paid",
            "refunded",
        ),
        stage(
            "Taking the customer column.",
            "cut -d, -f@ picked.csv | tee names.txt",
            "2",
            "3",
            "1",
            also="awk -F, '{print $2}' picked.csv | tee names.txt",
        ),
        stage("Sorting.", "sort @ names.txt > buyers.txt", "-u", "-ru", "-nu"),
    )
    prompt = f"List each customer with an open {product} order once, sorted, in buyers.txt."
    reviews = ("cat buyers.txt", "wc -l buyers.txt", "wc -l picked.csv")
    expected = "\n".join(sorted(buyers))
    return Plan("bash", prompt, ORDER_LOOKS, stages, reviews, "cat buyers.txt", expected)


def slowest_request(shop: Shop, variant: int) -> Plan:
    service = SERVICES[variant]
    slowest = max(line.milliseconds for line in shop.log if line.service == service)
    stages = (
        stage("Filtering the log.", f"grep {service} @ > service.log", "app.log", "app_old.log"),
        stage(
            "Taking the durations.",
            "cut -d' ' -f@ service.log > times.txt",
            "4",
            "1",
            also="awk '{print $4}' service.log > times.txt",
        ),
        stage("Finding the largest.", "sort @ times.txt | tail -1 | tee slowest.txt", "-n", "-rn"),
    )
    prompt = f"Put the longest {service} request time in app.log, in ms, into slowest.txt."
    reviews = ("cat slowest.txt", "wc -l times.txt", "head -2 service.log")
    return Plan("bash", prompt, LOG_LOOKS, stages, reviews, "cat slowest.txt", str(slowest))


def warning_report(shop: Shop, variant: int) -> Plan:
    service = SERVICES[variant]
    count = sum(line.service == service and line.level == "WARN" for line in shop.log)
    stages = (
        stage("Collecting warnings.", "grep @ app.log > warnings.log", "WARN", "INFO", "-v WARN"),
        stage(
            "Counting them.",
            f"grep @ {service} warnings.log | tee count.txt",
            "-c",
            "-vc",
            also=f"grep {service} warnings.log | wc -l | tee count.txt",
        ),
        stage(
            "Filing the result.",
            f"mkdir -p out && cp @ out/{service}.txt",
            "count.txt",
            "warnings.log",
        ),
    )
    prompt = f"Count the WARN lines of {service} in app.log and save that as out/{service}.txt."
    reviews = ("ls out", f"head -2 out/{service}.txt", "wc -l warnings.log")
    return Plan("bash", prompt, LOG_LOOKS, stages, reviews, f"cat out/{service}.txt", str(count))


def tune_service(shop: Shop, variant: int) -> Plan:
    path, other = (f"conf/{SERVICES[index]}.ini" for index in (variant, variant - 1))
    timeout = 45 + 15 * variant
    stages = (
        stage("Making a backup.", f"cp {path} @.bak", path, other),
        stage(
            "Setting the timeout.",
            f"sed -i.tmp 's/@=30/timeout={timeout}/' {path}",
            "^timeout",
            "timeout",
            "^idle_timeout",
        ),
        stage("Setting the retries.", "sed -i.tmp 's/retries=2/retries=5/' @", path, other),
    )
    prompt = f"Back up {path} as {path}.bak, then set timeout={timeout} and retries=5 in it."
    looks = ("ls conf", f"cat {path}", f"grep -n timeout {path}")
    reviews = (f"cat {path}", f"grep -c = {path}", f"ls {path}*")
    expected = f"timeout={timeout}\nidle_timeout=30\nretries=5\nworkers=2\ntimeout=30"
    probe = f"cat {path} && head -1 {path}.bak"
    return Plan("bash", prompt, looks, stages, reviews, probe, expected)


def tidy_uploads(shop: Shop, variant: int) -> Plan:
    service, other = SERVICES[variant], SERVICES[variant - 1]
    stages = (
        stage(
            "Archiving the data.",
            "mkdir -p archive && cp -v uploads/@ archive/",
            f"{service}_*.csv",
            f"{other}_*.csv",
            f"{service}_*.tmp",
        ),
        stage(
            "Removing temporary files.",
            "rm -v uploads/@",
            f"{service}_*.tmp",
            f"{service}_*",
            f"{service}_1.tmp",
            also=f"find uploads/ -name '{service}_*.tmp' -delete",
        ),
    )
    prompt = f"Copy the CSV uploads of {service} to archive/ and delete its .tmp uploads."
    looks = ("ls", f"ls uploads/{service}_*", "ls uploads/ | wc -l")
    reviews = ("ls archive", "ls uploads/ | wc -l", f"find uploads/ -name '{service}_*' | sort")
    expected = f"archive/{service}_1.csv\nuploads/{service}_1.csv"
    return Plan(
        "bash", prompt, looks, stages, reviews, f"ls archive/* uploads/{service}*", expected
    )


SHELL_TASKS = (
    region_units,
    product_buyers,
    slowest_request,
    warning_report,
    tune_service,
    tidy_uploads,
)
