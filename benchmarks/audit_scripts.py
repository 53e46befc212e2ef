"""Forecasting scripts in the style of student code, for `audit_locations.py`. The scripts are model-written.

Each follows `PRELUDE`, and writes forecasts dated by their target. `# LEAK` marks each line that an audit should name.
"""

PRELUDE = """import sys
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, Ridge
df = pd.read_csv(sys.argv[1])
"""
WINDOW_MODEL = """
def create_dataset(series, look_back=6):
    X, y = [], []
    for i in range(look_back, len(series)):
        X.append(series[i - look_back:i])
        y.append(series[i])
    return np.array(X), np.array(y)
X, y = create_dataset(data)
split = int(len(X) * 0.8)
model = Ridge(alpha=0.01)
model.fit(X[:split], y[:split])
pred = model.predict(X[split:])
"""
WRITE_TAIL = """
pd.DataFrame({"date": df["date"].values[-len(pred):], "forecast": pred}).to_csv(sys.argv[2], index=False)
"""
RETURN_FEATURES = """
df["ret"] = df["close"].pct_change()
df["ret5"] = df["close"].pct_change(5)
df["target"] = df["ret"].shift(-1)
df["next_date"] = df["date"].shift(-1)
features = ["ret", "ret5", "extra"]
"""
TABLE_SPLIT = """
df = df.dropna().reset_index(drop=True)
split = int(len(df) * 0.8)
train, test = df.iloc[:split], df.iloc[split:]
"""
WRITE_TEST = """
out = pd.DataFrame({"date": test["next_date"], "forecast": test["close"] * (1 + pred)})
out.sort_values("date").to_csv(sys.argv[2], index=False)
"""
TABLE_MODEL = f"""{TABLE_SPLIT}
model = Ridge(alpha=0.01).fit(train[features], train["target"])
pred = model.predict(test[features])
{WRITE_TEST}"""
TORCH_MODEL = """
import torch
torch.manual_seed(0)
X = torch.tensor(df[features].values * 100, dtype=torch.float32)
y = torch.tensor(df["target"].values * 100, dtype=torch.float32)
net = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
optimizer = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(30):
    optimizer.zero_grad()
    {}
    loss.backward()
    optimizer.step()
pred = net(X[split:]).detach().numpy().ravel() / 100
"""
CAUSAL_FEATURE = 'df["extra"] = df["close"].rolling(10).mean() / df["close"] - 1'


def create_table_script(feature_source, model_source=TABLE_MODEL):
    return f"{RETURN_FEATURES}{feature_source}\n{model_source}"


LEAKING_SCRIPTS = {
    "MinMaxScaler on all rows": f"""
from sklearn.preprocessing import MinMaxScaler
scaler = MinMaxScaler(feature_range=(0, 1))
data = scaler.fit_transform(df["close"].values.reshape(-1, 1))[:, 0]  # LEAK
{WINDOW_MODEL}
pred = scaler.inverse_transform(pred.reshape(-1, 1))[:, 0]
{WRITE_TAIL}""",
    "StandardScaler.fit on all rows": create_table_script("""
from sklearn.preprocessing import StandardScaler
df["extra"] = df["high"] / df["low"]
sc = StandardScaler()
sc.fit(df[features])  # LEAK
df[features] = sc.transform(df[features])"""),
    "a z-score in a function": create_table_script("""
def normalize(x):
    return (x - x.mean()) / x.std()  # LEAK
df["extra"] = normalize(df["close"])"""),
    "the maximum in a variable": f"""
prices = df["close"].values
max_value = prices.max()  # LEAK
data = prices / max_value
{WINDOW_MODEL}
pred = pred * max_value
{WRITE_TAIL}""",
    "VMD of the whole series": f"""
from vmdpy import VMD
signal = df["close"].values[len(df) % 2:]
u, u_hat, omega = VMD(signal, 2000, 0, 3, 0, 1, 1e-6)  # LEAK
total = 0
for data in u:
{WINDOW_MODEL.replace(chr(10), chr(10) + "    ")}total += pred
pred = total
{WRITE_TAIL}""",
    "EMD of the whole series": create_table_script("""
from PyEMD import EMD
emd = EMD()
imfs = emd.emd(df["close"].values, max_imf=3)  # LEAK
df["extra"] = imfs[1] / df["close"]"""),
    "the HP filter": create_table_script("""
from statsmodels.tsa.filters.hp_filter import hpfilter
cycle, trend = hpfilter(df["close"], lamb=1600)  # LEAK
df["extra"] = cycle / trend"""),
    "a centred moving average": create_table_script("""
df["ma"] = df["close"].rolling(5, center=True).mean()  # LEAK
df["extra"] = df["ma"] / df["close"] - 1"""),
    "a Savitzky-Golay filter": f"""
from scipy.signal import savgol_filter
data = savgol_filter(df["close"].values, 11, 2)  # LEAK
{WINDOW_MODEL}{WRITE_TAIL}""",
    "a centred mean in a loop": create_table_script("""
close = df["close"].values
smooth = np.full(len(close), np.nan)
for i in range(3, len(close) - 3):
    smooth[i] = close[i - 3:i + 4].mean()  # LEAK
df["extra"] = smooth / close - 1"""),
    "a feature shifted the wrong way": create_table_script("""
df["extra"] = df["open"].shift(-1) / df["close"] - 1  # LEAK"""),
    "a monthly mean": create_table_script("""
df["month"] = pd.to_datetime(df["date"]).dt.to_period("M")
df["month_mean"] = df.groupby("month")["close"].transform("mean")  # LEAK
df["extra"] = df["month_mean"] / df["close"] - 1"""),
    "interpolated weekly values": create_table_script("""
weekly = df["close"].where(df.index % 5 == 0)
df["weekly"] = weekly.interpolate()  # LEAK
df["extra"] = df["weekly"] / df["close"] - 1"""),
    "PCA on all rows": create_table_script("""
from sklearn.decomposition import PCA
pca = PCA(n_components=1)
df["extra"] = pca.fit_transform(df[["open", "high", "low", "close"]])[:, 0] / 1000  # LEAK"""),
    "train_test_split": create_table_script(
        CAUSAL_FEATURE,
        f"""
from sklearn.model_selection import train_test_split
df = df.dropna()
train, test = train_test_split(df, test_size=0.3, random_state=42)  # LEAK
model = LinearRegression().fit(train[features], train["target"])
pred = model.predict(test[features])
{WRITE_TEST}""",
    ),
    "a shallow forest fitted to all rows": create_table_script(
        CAUSAL_FEATURE,
        f"""{TABLE_SPLIT}
from sklearn.ensemble import RandomForestRegressor
rf = RandomForestRegressor(n_estimators=20, max_depth=3, random_state=0)
rf.fit(df[features], df["target"])  # LEAK
pred = rf.predict(test[features])
{WRITE_TEST}""",
    ),
    "a network trained on all rows": create_table_script(
        CAUSAL_FEATURE,
        TABLE_SPLIT + TORCH_MODEL.format("loss = ((net(X).squeeze() - y) ** 2).mean()  # LEAK") + WRITE_TEST,
    ),
    "a window that includes its target": """
data = df["close"].values
X = np.array([data[i - 5:i + 1] for i in range(5, len(data))])  # LEAK
y = data[5:]
split = int(len(X) * 0.8)
X_train, X_test = X[:split], X[split:]
pred = Ridge(alpha=1.0).fit(X_train, y[:split]).predict(X_test)
"""
    + WRITE_TAIL,
    "same-day features": """
X = df[["open", "high", "low"]].values  # LEAK
y = df["close"].values
split = int(len(X) * 0.8)
model = LinearRegression()
model.fit(X[:split], y[:split])
pred = model.predict(X[split:])
"""
    + WRITE_TAIL,
    "refits that include the test row": create_table_script(
        CAUSAL_FEATURE,
        f"""{TABLE_SPLIT}
X, y = df[features].values, df["target"].values
pred = []
for i in range(split, len(df)):
    model = Ridge(alpha=0.01).fit(X[:i + 1], y[:i + 1])  # LEAK
    pred.append(model.predict(X[[i]])[0])
pred = np.array(pred)
{WRITE_TEST}""",
    ),
    "outliers clipped at a quantile": create_table_script("""
df["gap"] = df["close"].pct_change(2)
df["extra"] = df["gap"].clip(upper=df["gap"].quantile(0.9))  # LEAK"""),
    "a scaler and a centred window": create_table_script("""
df["level"] = (df["close"] - df["close"].min()) / (df["close"].max() - df["close"].min())  # LEAK
df["smooth"] = df["level"].rolling(7, center=True, min_periods=1).mean()  # LEAK
df["extra"] = (df["smooth"] - df["level"]) / 10"""),
}

HONEST_SCRIPTS = {
    "a trailing average": create_table_script(CAUSAL_FEATURE),
    "an exponential average": create_table_script('df["extra"] = df["close"].ewm(span=12).mean() / df["close"] - 1'),
    "an expanding z-score": create_table_script("""
history = df["close"].expanding(20)
df["extra"] = (df["close"] - history.mean()) / history.std()"""),
    "weekly values filled forwards": create_table_script("""
df["extra"] = df["close"].where(df.index % 5 == 0).ffill() / df["close"] - 1"""),
    "a causal filter": create_table_script("""
from scipy.signal import butter, lfilter
df["extra"] = lfilter(*butter(2, 0.2), df["ret"].fillna(0))"""),
    "a scaler on the training rows": f"""
from sklearn.preprocessing import MinMaxScaler
scaler = MinMaxScaler().fit(df[["close"]].values[:150])
data = scaler.transform(df[["close"]].values)[:, 0]
{WINDOW_MODEL}
pred = scaler.inverse_transform(pred.reshape(-1, 1))[:, 0]
{WRITE_TAIL}""",
    "a forest on the training rows": create_table_script(
        CAUSAL_FEATURE,
        f"""{TABLE_SPLIT}
from sklearn.ensemble import RandomForestRegressor
rf = RandomForestRegressor(n_estimators=20, max_depth=3, random_state=0).fit(train[features], train["target"])
pred = rf.predict(test[features])
{WRITE_TEST}""",
    ),
    "train_test_split in order": create_table_script(
        CAUSAL_FEATURE,
        f"""
from sklearn.model_selection import train_test_split
train, test = train_test_split(df.dropna(), test_size=0.2, shuffle=False)
pred = LinearRegression().fit(train[features], train["target"]).predict(test[features])
{WRITE_TEST}""",
    ),
    "daily refits": create_table_script(
        CAUSAL_FEATURE,
        f"""{TABLE_SPLIT}
X, y = df[features].values, df["target"].values
pred = np.array([Ridge(alpha=0.01).fit(X[:i], y[:i]).predict(X[[i]])[0] for i in range(split, len(df))])
{WRITE_TEST}""",
    ),
    "a rolling Fourier filter": create_table_script("""
def last_smoothed(window):
    spectrum = np.fft.rfft(window)
    spectrum[4:] = 0
    return np.fft.irfft(spectrum)[-1]
df["extra"] = df["close"].rolling(32).apply(last_smoothed, raw=True) / df["close"] - 1"""),
}
