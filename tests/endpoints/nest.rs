use crate::support::Checkout;
use crate::{lists, reaches};

fn observatory() -> Checkout {
    Checkout::with(&[
        (
            "src/config.ts",
            "
            import { registerAs } from '@nestjs/config';
            export default registerAs('app', () => ({ prefix: process.env.PREFIX || 'api' }));
        ",
        ),
        (
            "src/main.ts",
            "
            import { VersioningType } from '@nestjs/common';
            import { ConfigService } from '@nestjs/config';
            import { NestFactory } from '@nestjs/core';
            import { AppModule } from './app.module';

            async function bootstrap() {
              const app = await NestFactory.create(AppModule);
              app.setGlobalPrefix(app.get(ConfigService).get('app.prefix'), { exclude: ['health'] });
              app.enableVersioning({ type: VersioningType.URI });
            }
            bootstrap();
        ",
        ),
        (
            "src/app.module.ts",
            "
            import { Controller, Get, Module } from '@nestjs/common';
            import { RouterModule } from '@nestjs/core';
            import { StarsModule } from './stars';

            @Controller()
            class HealthController {
              @Get('health')
              health() { return 'well'; }
            }

            @Module({
              imports: [StarsModule, RouterModule.register([{ path: 'sky', module: StarsModule }])],
              controllers: [HealthController],
            })
            export class AppModule {}
        ",
        ),
        (
            "src/guards.ts",
            "
            export class Dome { canActivate() { return 'open'; } }
            export class Logbook { use() { return 'noted'; } }
        ",
        ),
        (
            "src/stars.ts",
            "
            import { Controller, Delete, Get, Module, UseGuards, Version } from '@nestjs/common';
            import { Dome, Logbook } from './guards';

            class Catalogue {
              @Get()
              list() { return 'all'; }
            }

            @Controller({ path: 'stars', version: '1' })
            export class StarsController extends Catalogue {
              @Version('2')
              @UseGuards(Dome)
              @Delete(':name')
              forget() { return 'forgotten'; }
            }

            @Module({ controllers: [StarsController] })
            export class StarsModule {
              configure(consumer) { consumer.apply(Logbook).forRoutes(StarsController); }
            }
        ",
        ),
    ])
}

const STARS: [&str; 2] = ["GET /api/v1/sky/stars", "DELETE /api/v2/sky/stars/{name}"];

#[test]
fn prefixes_versions_and_module_paths_are_joined() {
    assert_eq!(lists(&observatory(), &["GET /health", STARS[0], STARS[1]]), ["dynamic-path"]);
}

#[test]
fn guards_and_middleware_reach_what_they_are_applied_to() {
    let checkout = observatory();
    reaches(&checkout, ("src/stars.ts", "'forgotten'", "'kept'"), &STARS[1..]);
    reaches(&checkout, ("src/guards.ts", "open", "shut"), &STARS[1..]);
    reaches(&checkout, ("src/guards.ts", "noted", "missed"), &STARS);
}
