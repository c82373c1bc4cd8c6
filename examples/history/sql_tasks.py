"""Six kinds of SQL task. `variant` picks the region, product or customer."""

from history.plan import Plan, stage
from history.shop import CUSTOMERS, PRODUCTS, REGIONS, Shop

TABLES = "SELECT name FROM sqlite_master"
ORDER_LOOKS = (
    TABLES,
    "SELECT * FROM orders LIMIT 2",
    "SELECT status, count(*) FROM orders GROUP BY 1",
    "SELECT group_concat(name) FROM pragma_table_info('orders')",
)
ANSWER = "SELECT * FROM answer"


def region_revenue(shop: Shop, variant: int) -> Plan:
    region = REGIONS[variant]
    paid = [o for o in shop.orders if o.region == region and o.status == "paid"]
    stages = (
        stage(
            "Narrowing to the region.",
            f"CREATE TABLE picked AS SELECT * FROM @ WHERE region = '{region}'",
            "orders",
            "orders_old",
        ),
        stage(
            "Dropping unpaid orders.",
            "DELETE FROM picked WHERE status @",
            "!= 'paid'",
            "= 'open'",
            "= 'paid'",
            also="DELETE FROM picked WHERE status IN ('open', 'refunded')",
        ),
        stage(
            "Adding up.",
            "CREATE TABLE answer AS SELECT sum(@) FROM picked",
            "quantity * price",
            "price",
            "quantity + price",
        ),
    )
    prompt = f"Store this year's paid revenue of the {region} region in a table named answer."
    reviews = (ANSWER, "SELECT count(*) FROM picked", "SELECT DISTINCT status FROM picked")
    revenue = sum(o.quantity * o.price for o in paid)
    return Plan("sql", prompt, ORDER_LOOKS, stages, reviews, ANSWER, str(revenue))


def dearest_order(shop: Shop, variant: int) -> Plan:
    product = PRODUCTS[variant]
    best = max((o for o in shop.orders if o.product == product), key=lambda o: (o.price, -o.id))
    stages = (
        stage(
            "Narrowing to the product.",
            f"CREATE TABLE picked AS SELECT * FROM orders WHERE @ = '{product}'",
            "product",
            "region",
        ),
        stage(
            "Taking the top row.",
            "CREATE TABLE answer AS SELECT id FROM picked ORDER BY @, id LIMIT 1",
            "price DESC",
            "price",
            "quantity DESC",
        ),
    )
    prompt = f"Which {product} order has the highest unit price? Store its id in table answer."
    reviews = (ANSWER, "SELECT max(price) FROM picked", "SELECT count(*) FROM picked")
    return Plan("sql", prompt, ORDER_LOOKS, stages, reviews, ANSWER, str(best.id))


def settle_orders(shop: Shop, variant: int) -> Plan:
    region = REGIONS[variant]
    where = f"region = '{region}' AND status = 'open'"
    settled = sum(o.region == region and o.status == "open" for o in shop.orders)
    paid = sum(o.status == "paid" for o in shop.orders) + settled
    stages = (
        stage(
            "Recording which orders change.",
            "CREATE TABLE audit AS SELECT id FROM orders WHERE @",
            where,
            f"region = '{region}'",
            "status = 'open'",
        ),
        stage(
            "Marking them paid.",
            "UPDATE orders SET status = 'paid' WHERE @",
            "id IN audit",
            "status = 'open'",
            "id NOT IN audit",
            also=f"UPDATE orders SET status = 'paid' WHERE {where}",
        ),
    )
    prompt = f"Mark the open orders of the {region} region paid. List their ids in table audit."
    reviews = ("SELECT count(*) FROM audit", f"SELECT count(*) FROM orders WHERE {where}")
    probe = "SELECT count(*), (SELECT count(*) FROM audit) FROM orders WHERE status = 'paid'"
    return Plan("sql", prompt, ORDER_LOOKS, stages, reviews, probe, f"{paid}|{settled}")


def reserve_stock(shop: Shop, variant: int) -> Plan:
    product = PRODUCTS[variant]
    wanted = sum(o.quantity for o in shop.orders if o.product == product and o.status == "open")
    update = f"UPDATE products SET @ WHERE name = '{product}'"
    stages = (
        stage(
            "Working out the demand.",
            f"CREATE TABLE demand AS SELECT @ AS n FROM orders WHERE product = '{product}'"
            " AND status = 'open'",
            "sum(quantity)",
            "count(*)",
            "max(quantity)",
        ),
        stage("Reserving it.", update, "reserved = (SELECT n FROM demand)", "reserved = stock"),
        stage(
            "Lowering the stock.", update, "stock = stock - reserved", "stock = stock + reserved"
        ),
    )
    prompt = f"Move the units of all open {product} orders from stock to reserved in products."
    probe = f"SELECT stock, reserved FROM products WHERE name = '{product}'"
    looks = (*ORDER_LOOKS[:3], "SELECT * FROM products")
    expected = f"{shop.stock[product] - wanted}|{wanted}"
    return Plan("sql", prompt, looks, stages, (probe, "SELECT n FROM demand"), probe, expected)


def archive_refunds(shop: Shop, variant: int) -> Plan:
    product = PRODUCTS[variant]
    where = f"product = '{product}' AND status = 'refunded'"
    moved = sum(o.product == product and o.status == "refunded" for o in shop.orders)
    wrong = (f"product = '{product}'", "status = 'refunded'", where.replace("AND", "OR"))
    stages = (
        stage(
            "Copying them.", "INSERT INTO orders_old SELECT * FROM orders WHERE @", where, *wrong
        ),
        stage("Removing the originals.", "DELETE FROM orders WHERE @", where, *wrong),
    )
    prompt = f"Move the refunded {product} orders from orders to orders_old."
    reviews = ("SELECT count(*) FROM orders", "SELECT count(*) FROM orders_old")
    probe = "SELECT count(*), (SELECT count(*) FROM orders_old) FROM orders"
    expected = f"{len(shop.orders) - moved}|{len(shop.old_orders) + moved}"
    return Plan("sql", prompt, ORDER_LOOKS, stages, reviews, probe, expected)


def customer_discount(shop: Shop, variant: int) -> Plan:
    customer = CUSTOMERS[variant]
    own = [o for o in shop.orders if o.customer == customer]
    stages = (
        stage("Adding the column.", "ALTER TABLE orders ADD discount INT DEFAULT @", "0", "10"),
        stage(
            "Filling it in.",
            f"UPDATE orders SET discount = @ WHERE customer = '{customer}'",
            "price / 10",
            "price * 10",
            "quantity / 10",
        ),
        stage(
            "Storing the total.",
            "CREATE TABLE answer AS SELECT @(discount) FROM orders",
            "sum",
            "max",
            "count",
        ),
    )
    prompt = (
        f"Add a discount column to orders: a tenth of the price, rounded down, for {customer} "
        "and 0 for others. Store its total in table answer."
    )
    reviews = (ANSWER, "SELECT count(*) FROM orders WHERE discount > 0")
    total = sum(o.price // 10 for o in own)
    return Plan("sql", prompt, ORDER_LOOKS, stages, reviews, ANSWER, str(total))


SQL_TASKS = (
    region_revenue,
    dearest_order,
    settle_orders,
    reserve_stock,
    archive_refunds,
    customer_discount,
)
