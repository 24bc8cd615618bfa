// Chart.js's options for each kind of axis.
import type { ChartOptions, Scale, Tick } from "chart.js";
import { utcDay, utcMonth, utcTicks, utcYear } from "d3-time";

export type Axis = NonNullable<NonNullable<ChartOptions<"line">["scales"]>[string]>;

const LONGEST_LABEL = 24;
const TIME_TICK_PIXELS = 90;

/** For an x axis, `distinct` holds the rows' distinct values in ascending order. */
export function numberAxis(distinct: number[] = []): Axis {
  function afterBuildTicks(axis: Scale): void {
    const even = axis.ticks.map(({ value }) => value);
    if (distinct.length > 0) axis.ticks = ticksFor(distinct, even);
  }
  const callback = (value: number | string, _: number, ticks: Tick[]): string => {
    const [first = 0, second = 0] = ticks.map((tick) => tick.value);
    const isCoarse = Math.abs(second - first) >= 10_000;
    return Number(value).toLocaleString("en", {
      notation: Math.abs(Number(value)) >= 1e15 ? "scientific" : isCoarse ? "compact" : "standard",
      maximumSignificantDigits: 15,
      // Digits are grouped only from 10,000, since 2030 may be a year.
      useGrouping: ticks.some((tick) => Math.abs(tick.value) >= 10_000),
    });
  };
  return {
    type: "linear",
    afterBuildTicks,
    ticks: { callback, includeBounds: false, maxTicksLimit: 8, maxRotation: 0 },
  };
}

export function labelAxis(labels: string[], longest: number = LONGEST_LABEL): Axis {
  const cut = (characters: string[]): string =>
    characters.length > longest
      ? `${characters.slice(0, longest - 1).join("")}…`
      : characters.join("");
  return { type: "category", labels: labels.map((label) => cut([...label])) };
}

/** `distinct` holds the rows' distinct times in ascending order. */
export function timeAxis(distinct: number[]): Axis {
  const isStartOf = (unit: typeof utcDay) => (time: number) => +unit.floor(new Date(time)) === time;

  function afterBuildTicks(axis: Scale): void {
    const count = Math.max(2, Math.floor(axis.chart.width / TIME_TICK_PIXELS));
    const even = utcTicks(new Date(axis.min), new Date(axis.max), count).map(Number);
    axis.ticks = ticksFor(distinct, even);
  }

  function callback(value: number | string, place: number, ticks: Tick[]): string | string[] {
    const values = ticks.map((tick) => tick.value);
    const format = (time: number | undefined, parts: Intl.DateTimeFormatOptions): string =>
      time === undefined
        ? ""
        : new Date(time).toLocaleString("en", { timeZone: "UTC", hourCycle: "h23", ...parts });
    // The larger unit goes on a second line, at each tick where it changes.
    const lines = (
      upper: Intl.DateTimeFormatOptions,
      lower: Intl.DateTimeFormatOptions,
    ): string[] => {
      const [now, before] = [format(Number(value), lower), format(values[place - 1], lower)];
      return [format(Number(value), upper), now === before ? "" : now];
    };
    const year = { year: "numeric" } as const;
    const day = { month: "short", day: "numeric" } as const;
    if (values.every(isStartOf(utcYear))) return format(Number(value), year);
    if (values.every(isStartOf(utcMonth))) return lines({ month: "short" }, year);
    if (values.every(isStartOf(utcDay))) return lines(day, year);
    const second = values.some((time) => time % 60_000) ? "2-digit" : undefined;
    const fractionalSecondDigits = values.some((time) => time % 1000) ? 3 : undefined;
    return lines(
      { hour: "2-digit", minute: "2-digit", second, fractionalSecondDigits },
      { ...day, ...year },
    );
  }

  return {
    type: "linear",
    bounds: "data",
    afterBuildTicks,
    ticks: { callback, maxRotation: 0, autoSkipPadding: 12 },
  };
}

/** Leaves room for half a bar beyond the first and the last of `distinct`. */
export function barMargins(distinct: number[]): Axis {
  const [first = 0, last = 0, half] = [distinct[0], distinct.at(-1), leastGap(distinct) / 2];
  return distinct.length > 1 ? { offset: false, min: first - half, max: last + half } : {};
}

/** A tick between two years or two days would name a value that no row can have. */
function ticksFor(distinct: number[], even: number[]): Tick[] {
  return (leastGap(distinct) >= leastGap(even) ? distinct : even).map((value) => ({ value }));
}

function leastGap(sorted: number[]): number {
  return sorted.reduce(
    (least, value, place) => Math.min(least, value - (sorted[place - 1] ?? -Infinity)),
    Infinity,
  );
}
